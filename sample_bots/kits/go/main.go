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
	Type   string         `json:"type"`
	ID     *int           `json:"id"`
	Seed   int64          `json:"seed"`
	Seat   int            `json:"seat"`
	TimeMs int            `json:"time_ms"`
	Events []any          `json:"events"`
	View   map[string]any `json:"view"`
	Legal  []string       `json:"legal"`
}

type Reply struct {
	ID     int    `json:"id"`
	Action string `json:"action,omitempty"`
}

var random *rand.Rand

// choose returns one of the strings in legal, within timeMs. view is the position as seat sees it,
// and events is what has happened since the last message.
func choose(view map[string]any, legal []string, seat int, events []any, timeMs int) string {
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
			reply.Action = choose(message.View, message.Legal, message.Seat, message.Events, message.TimeMs)
		}
		if err := output.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}
