package main

func init() {
	register(looking, "context", "Print the conversation as it stood at a node.", &contextCmd{})
}

type contextCmd struct {
	Node string `arg:"" default:"@" help:"The node; by default where the session stands."`
}

func (c *contextCmd) Run(a *app) error {
	repo, n, err := a.node(c.Node)
	if err != nil {
		return err
	}
	messages, err := repo.Context(n)
	if err != nil {
		return err
	} else if a.JSON {
		return printEach(a, messages)
	}
	a.page()
	a.printMessages(messages)
	return nil
}
