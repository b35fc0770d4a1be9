{-# LANGUAGE OverloadedStrings #-}

-- A starter bot. Improve choose. Stdout is for replies only: log with hPutStrLn stderr.
module Main (main) where

import Control.Monad (forM_, unless)
import Data.Aeson
import Data.Aeson.Types (Parser, parseEither)
import Data.ByteString.Char8 qualified as Strict
import Data.ByteString.Lazy.Char8 qualified as Lazy
import System.IO (hFlush, isEOF, stdout)

-- Returns one of the strings in `legal`, within `timeMs`. `view` is the position as `seat` sees it,
-- and `events` is what has happened since the last message.
choose :: Value -> [String] -> Int -> [Value] -> Int -> String
choose view legal seat events timeMs = legal !! (length legal `div` 2)

-- Nothing for a message that needs no reply.
replyTo :: Object -> Parser (Maybe Value)
replyTo message = message .:? "id" >>= traverse answer
  where
    answer number = do
      kind :: String <- message .: "type"
      if kind == "act"
        then do
          action <-
            choose <$> message .: "view" <*> message .: "legal" <*> message .: "seat"
              <*> message .: "events" <*> message .: "time_ms"
          pure (object ["id" .= (number :: Int), "action" .= action])
        else pure (object ["id" .= number])

main :: IO ()
main = do
  ended <- isEOF
  unless ended $ do
    line <- Strict.getLine
    reply <- either fail pure (eitherDecodeStrict line >>= parseEither replyTo)
    forM_ reply $ \value -> Lazy.putStrLn (encode value) >> hFlush stdout
    main
