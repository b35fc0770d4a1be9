// A starter bot. Improve choose. Stdout is for replies only: log with log.Println.
package main

import (
	"encoding/json"
	"io"
	"log"
	"math/rand"
	"os"
)

type Message struct {
	Type  string         `json:"type"`
	ID    *int           `json:"id"`
	Seed  int64          `json:"seed"`
	View  map[string]any `json:"view"`
	Legal []string       `json:"legal"`
}

type Reply struct {
	ID     int    `json:"id"`
	Action string `json:"action,omitempty"`
}

var random *rand.Rand

// choose returns one of the strings in legal. view is the position as this seat sees it.
func choose(view map[string]any, legal []string) string {
	return legal[random.Intn(len(legal))]
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var message Message
		if err := input.Decode(&message); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if message.ID == nil {
			continue
		}
		reply := Reply{ID: *message.ID}
		switch message.Type {
		case "hello":
			random = rand.New(rand.NewSource(message.Seed))
		case "act":
			reply.Action = choose(message.View, message.Legal)
		}
		if err := output.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}
