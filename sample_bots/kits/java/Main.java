// A starter bot. Improve choose(). Stdout is for replies only: log to System.err.
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Random;

public class Main {
    static final Random random = new Random();

    /**
     * Returns one of the strings in {@code legal}, within {@code timeMs}. {@code view} is the position as
     * {@code seat} sees it, and {@code events} is what has happened since the last message.
     */
    static String choose(JsonElement view, JsonArray legal, int seat, JsonArray events, int timeMs) {
        return legal.get(random.nextInt(legal.size())).getAsString();
    }

    public static void main(String[] args) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            JsonObject message = JsonParser.parseString(line).getAsJsonObject();
            if (!message.has("id")) continue;
            var reply = new JsonObject();
            reply.add("id", message.get("id"));
            switch (message.get("type").getAsString()) {
                case "hello" -> random.setSeed(message.get("seed").getAsLong());
                case "act" -> reply.addProperty("action", choose(
                    message.get("view"), message.getAsJsonArray("legal"), message.get("seat").getAsInt(),
                    message.getAsJsonArray("events"), message.get("time_ms").getAsInt()));
                default -> { }
            }
            System.out.println(reply);
            System.out.flush();
        }
    }
}
