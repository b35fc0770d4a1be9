"""The tables of results.sqlite, as the scripts that lead from each format to the next."""

from referee.store.database import Schema

SCHEMA = Schema(
    application_id=0x52454652,
    migrations=(
        """
        CREATE TABLE seasons (
            number INTEGER PRIMARY KEY, label TEXT UNIQUE, conditions BLOB NOT NULL, secret BLOB NOT NULL,
            seeded INTEGER NOT NULL, plan BLOB NOT NULL, recency INTEGER NOT NULL, closed TEXT
        );
        CREATE TABLE rulings (
            season INTEGER NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, reason TEXT NOT NULL,
            time TEXT NOT NULL
        );
        CREATE TABLE trials (
            season INTEGER NOT NULL, build TEXT NOT NULL, failure TEXT, PRIMARY KEY (season, build)
        );
        CREATE TABLE images (
            season INTEGER NOT NULL, digest TEXT NOT NULL, image TEXT NOT NULL, built_on TEXT NOT NULL,
            PRIMARY KEY (season, digest, image)
        );
        CREATE TABLE parts (
            number INTEGER PRIMARY KEY, season INTEGER NOT NULL, match TEXT NOT NULL,
            first_deal INTEGER NOT NULL, deals INTEGER NOT NULL, sandbox TEXT NOT NULL, seconds REAL NOT NULL,
            metered INTEGER NOT NULL, ranks BLOB NOT NULL, scores BLOB NOT NULL, conduct BLOB,
            UNIQUE (season, match, first_deal)
        );
        CREATE TABLE details (
            part INTEGER PRIMARY KEY, seating BLOB NOT NULL, games BLOB NOT NULL, reports BLOB NOT NULL
        )
        """,
        """
        ALTER TABLE seasons ADD COLUMN annulled INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE parts ADD COLUMN pinned INTEGER NOT NULL DEFAULT 1;
        CREATE TABLE annulments (
            label TEXT NOT NULL, subject TEXT NOT NULL, reason TEXT NOT NULL, time TEXT NOT NULL
        );
        CREATE TABLE recipes (
            season INTEGER NOT NULL, digest TEXT NOT NULL, recipe BLOB NOT NULL, PRIMARY KEY (season, digest)
        );
        CREATE TABLE pins (
            digest TEXT NOT NULL, needs TEXT NOT NULL, pins BLOB NOT NULL, PRIMARY KEY (digest, needs)
        );
        CREATE TABLE unplayed (season INTEGER NOT NULL, seating BLOB NOT NULL);
        CREATE TABLE set_aside (
            season INTEGER NOT NULL, match TEXT NOT NULL, record BLOB NOT NULL, PRIMARY KEY (season, match)
        )
        """,
        """
        ALTER TABLE parts ADD COLUMN luck BLOB NOT NULL DEFAULT x'';
        ALTER TABLE images ADD COLUMN substitutes TEXT NOT NULL DEFAULT '';
        ALTER TABLE seasons ADD COLUMN terms BLOB;
        ALTER TABLE seasons ADD COLUMN doubt TEXT;
        ALTER TABLE seasons ADD COLUMN released INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE annulments ADD COLUMN voids_older_freeze INTEGER NOT NULL DEFAULT 0
        """,
    ),
)
