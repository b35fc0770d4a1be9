"""The usual fixes for a bot's faults, as each language's starter kit would write them."""

from typing import NamedTuple

from referee.bots.recipes.languages import Language


class _Idioms(NamedTuple):
    copy_id: str
    first_legal: str
    clock: str
    memory: str


_IDIOMS = {
    "python": _Idioms(
        'reply = {"id": message["id"]}',
        'message["legal"][0]',
        "time.monotonic()",
        "bound caches with functools.lru_cache(maxsize=N), and keep numbers in NumPy arrays",
    ),
    "javascript": _Idioms(
        "const reply = { id: message.id };",
        "message.legal[0]",
        "performance.now()",
        "call clear() on a Map that is a cache, and keep numbers in typed arrays",
    ),
    "c": _Idioms(
        'cJSON_GetObjectItem(message, "id")->valueint',
        "cJSON_GetArrayItem(legal, 0)->valuestring",
        "clock_gettime(CLOCK_MONOTONIC, &now)",
        "free() what you malloc(), and cJSON_Delete() each message",
    ),
    "cpp": _Idioms(
        'json reply = {{"id", message.at("id")}};',
        'message["legal"][0]',
        "std::chrono::steady_clock::now()",
        "clear() containers that are caches, and prefer std::unique_ptr to a bare new",
    ),
    "java": _Idioms(
        'reply.add("id", message.get("id"));',
        "legal.get(0).getAsString()",
        "System.nanoTime()",
        "clear() maps that are caches, and prefer int[] to List<Integer>; the heap gets 70% of the limit",
    ),
    "go": _Idioms(
        "reply := Reply{ID: *message.ID}",
        "message.Legal[0]",
        "time.Since(start)",
        "clear() maps that are caches, and call debug.SetMemoryLimit",
    ),
    "rust": _Idioms(
        'json!({ "id": message["id"] })',
        'message["legal"][0]',
        "Instant::now() and elapsed()",
        "clear() or drop collections that are caches, and clone less",
    ),
    "bash": _Idioms(
        """printf '{"id":%d,"action":"%s"}\\n' "$id" "$action" # with the id just read""",
        "${legal[0]}",
        "$EPOCHREALTIME, and start fewer programs in each move",
        "unset large variables, and remove your files from /tmp",
    ),
    "csharp": _Idioms(
        'new JsonObject { ["id"] = (int)message["id"]! }',
        "legal[0]",
        "Stopwatch.GetElapsedTime(start)",
        "Clear() dictionaries that are caches, and prefer arrays of structs; the heap gets 75% of the limit",
    ),
    "kotlin": _Idioms(
        'reply.add("id", message["id"])',
        "legal.first()",
        "System.nanoTime()",
        "clear() maps that are caches, and prefer IntArray to List<Int>; the heap gets 70% of the limit",
    ),
    "ruby": _Idioms(
        'reply = { id: message["id"] }',
        "legal.first",
        "Process.clock_gettime(Process::CLOCK_MONOTONIC)",
        "clear hashes that are caches",
    ),
    "haskell": _Idioms(
        'object ["id" .= number]',
        "head legal",
        "GHC.Clock.getMonotonicTime",
        "use foldl', strict fields and Data.Map.Strict, so that thunks do not pile up",
    ),
}
_IDIOMS["typescript"] = _IDIOMS["javascript"]


def in_language(language: Language | None, fix: str, lead: str = "") -> list[str]:
    """Nothing for a Dockerfile, or for a language that a ladder adds."""
    if language is None or language.name not in _IDIOMS:
        return []
    return [f"In {language.title}{lead}: {getattr(_IDIOMS[language.name], fix)}"]
