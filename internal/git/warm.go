package git

// WarmReader starts the helper that reads objects, while other work goes on.
func (r *Repo) WarmReader() { r.reader.warm() }
