package rpc

import (
	"git-agent/dag"
	"git-agent/internal/checkpointer"
	"git-agent/notes"
)

// This file holds the methods of a graph's checkpointer. It writes with record.

func init() {
	Define("graph.get", getCheckpoint)
	Define("graph.list", listCheckpoints)
	Define("graph.delete", deleteThread)
}

func getCheckpoint(c *Call, q checkpointer.Query) (*checkpointer.Checkpoint, error) {
	graphs, err := c.graphs()
	if err != nil {
		return nil, err
	}
	q.Selector = c.Selector
	return graphs.Get(q)
}

func listCheckpoints(c *Call, q checkpointer.Listing) ([]checkpointer.Summary, error) {
	graphs, err := c.graphs()
	if err != nil {
		return nil, err
	}
	q.Selector = c.Selector
	return graphs.List(q)
}

func deleteThread(c *Call, key checkpointer.Key) ([]dag.Selector, error) {
	graphs, err := c.graphs()
	if err != nil {
		return nil, err
	}
	holders, err := graphs.Holders(c.Selector, key.Thread)
	content, _ := notes.Marshal(map[string]string{"thread": key.Thread}) // strings always encode
	for i := 0; i < len(holders) && err == nil; i++ {
		_, err = c.client.Record(dag.Event{Type: dag.GraphDelete, Selector: holders[i], Details: dag.Details{Content: content}})
	}
	return append([]dag.Selector{}, holders...), err
}
