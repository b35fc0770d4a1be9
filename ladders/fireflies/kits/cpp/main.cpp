// A starter bot for Fireflies. Improve choose(). Stdout is for replies only: log to std::cerr.
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

using nlohmann::json;

struct Cell {
    int x, y;
};

static std::mt19937 rng;

// Returns a direction for each firefly that should move. Here each heads for a lantern of its own.
static json choose(const json &view, [[maybe_unused]] int seat) {
    const std::vector<std::string> rows = view.at("map");
    std::vector<Cell> lanterns;
    for (int y = 0; y < int(rows.size()); y++)
        for (int x = 0; x < int(rows[y].size()); x++)
            if (rows[y][x] == '*') lanterns.push_back({x, y});

    json orders = json::object();
    for (const json &firefly : view.at("fireflies")) {
        const int id = firefly[0], x = firefly[1], y = firefly[2];
        const Cell goal = lanterns[id % lanterns.size()];
        const int right = goal.x - x, down = goal.y - y;
        if (right == 0 && down == 0) continue;
        char way = std::abs(right) > std::abs(down) ? (right > 0 ? 'e' : 'w') : (down > 0 ? 's' : 'n');
        // It does not find its way around thickets, so it sometimes tries another direction.
        if (rng() % 10 < 3) way = "nesw"[rng() % 4];
        orders[std::to_string(id)] = std::string(1, way);
    }
    return orders;
}

int main() {
    std::ios::sync_with_stdio(false);
    for (std::string line; std::getline(std::cin, line);) {
        const json message = json::parse(line);
        if (!message.contains("id")) continue;
        json reply = {{"id", message.at("id")}};
        if (message.at("type") == "hello") rng.seed(message.at("seed").get<unsigned>());
        if (message.at("type") == "act") reply["action"] = choose(message.at("view"), message.at("seat"));
        std::cout << reply << std::endl;
    }
}
