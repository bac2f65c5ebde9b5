package term

import "strings"

// ShellWord quotes a text as one word of a shell command.
func ShellWord[Text ~string](text Text) string {
	if text != "" && strings.Trim(strings.ToLower(string(text)), "abcdefghijklmnopqrstuvwxyz0123456789._/:@-") == "" {
		return string(text)
	}
	return "'" + strings.ReplaceAll(string(text), "'", `'\''`) + "'"
}
