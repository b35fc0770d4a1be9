# Start from referee/base (Debian 13) or referee/LANGUAGE. The build has no network.
FROM referee/bash
COPY bot.jq /bot/
WORKDIR /bot
CMD ["jq", "--unbuffered", "--compact-output", "--from-file", "bot.jq"]
