// A starter bot. Improve choose(). Stdout is for replies only: log with fprintf(stderr, ...).
#include <cjson/cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Returns one of the strings in `legal`, within `time_ms`. `view` is the position as `seat` sees it,
// and `events` is what has happened since the last message.
static const char *choose(const cJSON *view, const cJSON *legal, int seat, const cJSON *events, int time_ms) {
    (void)seat, (void)events, (void)time_ms;
    (void)view;
    return cJSON_GetArrayItem(legal, rand() % cJSON_GetArraySize(legal))->valuestring;
}

int main(void) {
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        cJSON *message = cJSON_Parse(line);
        const cJSON *id = cJSON_GetObjectItem(message, "id");
        if (id) {
            const char *type = cJSON_GetObjectItem(message, "type")->valuestring;
            if (strcmp(type, "hello") == 0) srand(cJSON_GetObjectItem(message, "seed")->valueint);
            if (strcmp(type, "act") == 0) {
                const char *action =
                    choose(cJSON_GetObjectItem(message, "view"), cJSON_GetObjectItem(message, "legal"),
                           cJSON_GetObjectItem(message, "seat")->valueint, cJSON_GetObjectItem(message, "events"),
                           cJSON_GetObjectItem(message, "time_ms")->valueint);
                // An action never needs escaping.
                printf("{\"id\":%d,\"action\":\"%s\"}\n", id->valueint, action);
            } else {
                printf("{\"id\":%d}\n", id->valueint);
            }
            fflush(stdout);
        }
        cJSON_Delete(message);
    }
    free(line);
    return 0;
}
