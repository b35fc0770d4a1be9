"""Languages that have no image of their own, and how a bot in one can enter all the same."""

from referee.bots.recipes.languages import Language


def _row(
    title: str, extensions: str, packages: str = "", run: str = "", build: str | None = None
) -> Language:
    return Language(
        name=title,
        title=title,
        extensions=tuple(extensions.split()),
        packages=tuple(packages.split()),
        build=build,
        run=tuple(run.split()),
    )


# With a JSON library, where the language has none of its own. No packages: Debian has no recent compiler.
FOREIGN = (
    _row("Lua", ".lua", "lua5.4 lua-cjson", "lua5.4 {main}"),
    _row("Perl", ".pl", "perl", "perl {main}"),
    _row("PHP", ".php", "php-cli", "php {main}"),
    _row("R", ".r", "r-base-core r-cran-jsonlite", "Rscript {main}"),
    _row("Tcl", ".tcl", "tcl tcllib", "tclsh {main}"),
    _row("Racket", ".rkt", "racket", "racket {main}"),
    _row("Common Lisp", ".lisp", "sbcl", "sbcl --script {main}"),
    _row("Clojure", ".clj", "clojure", "clojure {main}"),
    _row("Elixir", ".exs .ex", "elixir", "elixir {main}"),
    _row("OCaml", ".ml", "ocaml", "./.bot", "ocamlopt -O3 -o .bot {main}"),
    _row("Pascal", ".pas", "fp-compiler", "./.bot", "fpc -O2 -o./.bot {main}"),
    _row("Fortran", ".f90", "gfortran", "./.bot", "gfortran -O2 -o .bot {main}"),
    _row("Swift", ".swift", "swiftlang", "./.bot", "swiftc -O -o .bot {main}"),
    _row("Scala", ".scala"),
    _row("Nim", ".nim"),
    _row("Zig", ".zig"),
    _row("Julia", ".jl"),
    _row("Dart", ".dart"),
    _row("F#", ".fs .fsx"),
)
