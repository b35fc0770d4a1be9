// A starter bot. Improve choose(). Stdout is for replies only: log to System.err.
import com.google.gson.JsonArray
import com.google.gson.JsonElement
import com.google.gson.JsonObject
import com.google.gson.JsonParser
import kotlin.random.Random

var random = Random(0)

// Returns one of the strings in `legal`, within `timeMs`. `view` is the position as `seat` sees it,
// and `events` is what has happened since the last message.
fun choose(view: JsonElement, legal: List<String>, seat: Int, events: JsonArray, timeMs: Int): String {
    return legal.random(random)
}

fun main() {
    for (line in generateSequence(::readlnOrNull)) {
        val message = JsonParser.parseString(line).asJsonObject
        if (!message.has("id")) continue
        val reply = JsonObject()
        reply.add("id", message["id"])
        when (message["type"].asString) {
            "hello" -> random = Random(message["seed"].asLong)
            "act" -> {
                val legal = message["legal"].asJsonArray.map { it.asString }
                val events = message["events"].asJsonArray
                val action = choose(message["view"], legal, message["seat"].asInt, events, message["time_ms"].asInt)
                reply.addProperty("action", action)
            }
        }
        println(reply)
        System.out.flush()
    }
}
