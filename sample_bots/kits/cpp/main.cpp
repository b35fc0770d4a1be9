// A starter bot. Improve choose(). Stdout is for replies only: log to std::cerr.
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

using nlohmann::json;

static std::mt19937 rng;

// Returns one of the strings in `legal`, within `time_ms`. `view` is the position as `seat` sees it,
// and `events` is what has happened since the last message.
static std::string choose([[maybe_unused]] const json &view, const std::vector<std::string> &legal,
                          [[maybe_unused]] int seat, [[maybe_unused]] const json &events,
                          [[maybe_unused]] int time_ms) {
    return legal[rng() % legal.size()];
}

int main() {
    std::ios::sync_with_stdio(false);
    for (std::string line; std::getline(std::cin, line);) {
        const json message = json::parse(line);
        if (!message.contains("id")) continue;
        json reply = {{"id", message.at("id")}};
        if (message.at("type") == "hello") rng.seed(message.at("seed").get<unsigned>());
        if (message.at("type") == "act") {
            reply["action"] = choose(message.at("view"), message.at("legal"), message.at("seat"),
                                     message.at("events"), message.at("time_ms"));
        }
        std::cout << reply << std::endl;
    }
}
