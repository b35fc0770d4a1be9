// A starter bot. Improve Choose(). Stdout is for replies only: log to Console.Error.
using System;
using System.Linq;
using System.Text.Json.Nodes;

static class Program
{
    static Random random = new();

    // Returns one of the strings in `legal`, within `timeMs`. `view` is the position as `seat` sees it,
    // and `events` is what has happened since the last message.
    static string Choose(JsonNode? view, string[] legal, int seat, JsonArray events, int timeMs)
    {
        return legal[random.Next(legal.Length)];
    }

    static void Main()
    {
        while (Console.ReadLine() is string line)
        {
            var message = JsonNode.Parse(line)!;
            if (message["id"] is null) continue;
            var reply = new JsonObject { ["id"] = (int)message["id"]! };
            switch ((string?)message["type"])
            {
                case "hello":
                    random = new Random((int)message["seed"]!);
                    break;
                case "act":
                    var legal = message["legal"]!.AsArray().Select(action => (string)action!).ToArray();
                    reply["action"] = Choose(
                        message["view"], legal, (int)message["seat"]!, message["events"]!.AsArray(),
                        (int)message["time_ms"]!);
                    break;
            }
            Console.WriteLine(reply.ToJsonString());
        }
    }
}
