package secrets

import (
	"slices"
	"strings"
)

// This file holds the rules that know a secret by what stands around it.

// longestValue bounds how far a rule looks ahead, which keeps a scan linear.
const longestValue = 4096

func ahead(text string, i int) string { return text[i:min(len(text), i+longestValue)] }

// privateKey matches a key in PEM form that starts at i, even if it is cut short.
func privateKey(text string, i int) Match {
	if !strings.HasPrefix(text[i:], "-----BEGIN ") {
		return Match{}
	}
	label, _, closed := strings.Cut(text[i+5:min(len(text), i+64)], "-----")
	if !closed || !strings.Contains(label, "PRIVATE KEY") {
		return Match{}
	}
	start := i + 5 + len(label) + 5
	body := text[start:min(len(text), start+32<<10)]
	if end := strings.Index(body, "-----END "); end >= 0 {
		body = body[:end]
	}
	// The key ends with its last line of base64. Lines may be numbered, quoted or indented.
	end, whole := 0, len(body) < len(text)-start && strings.HasPrefix(text[start+len(body):], "-----END ")
	for at := 0; at < len(body) && at < end+200; at++ {
		n := runLength(body[at:], isBase64)
		if n >= 16 && !isWords(body[at:at+n]) || end > 0 && n > 0 && body[at+n-1] == '=' {
			end = at + n
		}
		at += n
	}
	if end == 0 {
		return Match{}
	} else if whole && len(body) < end+200 {
		end = len(trimRun(body, func(c byte) bool { return !isBase64(c) }))
		if strings.HasSuffix(body[:end], `\n`) {
			end -= 2
		}
	}
	return Match{i, start + end, "private key"}
}

// urlPassword matches the password of a URL whose authority starts at i.
func urlPassword(text string, i int) Match {
	rest := ahead(text, i)
	rest = rest[:runLength(rest, func(c byte) bool { return c > ' ' && strings.IndexByte("\"`<>\\", c) < 0 })]
	colon := strings.IndexAny(rest, ":/@[")
	if colon < 0 || rest[colon] == '/' || rest[colon] == '[' {
		return Match{}
	}
	if rest[colon] == '@' {
		// A token in the place of the user, or else a user that is an email address.
		next := colon + 1 + strings.IndexAny(rest[colon+1:]+"/", ":/")
		if colon >= 20 && looksRandom(rest[:colon]) {
			return Match{i, i + colon, "URL password"}
		} else if colon = next; colon == len(rest) || rest[colon] != ':' {
			return Match{}
		}
	}
	// People leave / and @ unescaped in passwords. A port is none.
	user, rest := rest[:colon], rest[colon+1:]
	if port := runLength(rest, isDigit); port > 0 && port <= 5 && port < len(rest) && strings.IndexByte("/?#,;')", rest[port]) >= 0 {
		return Match{}
	}
	at := strings.IndexByte(rest, '@')
	if at <= 0 {
		return Match{}
	}
	host, ends := rest[at:], "/?,'"
	if name, _, _ := strings.Cut(host, "/"); !strings.ContainsAny(name, ".:") {
		ends = ends[1:] // it may be more of the password
	}
	at += strings.LastIndexByte(host[:strings.IndexAny(host+"?", ends)], '@')
	if password := rest[:at]; isPlaceholder(password) || password == user || isStockPassword(password) || strings.Contains(password, "://") {
		return Match{}
	}
	return Match{i + colon + 1, i + colon + 1 + at, "URL password"}
}

func isStockPassword(text string) bool {
	return slices.Contains([]string{"password", "pass", "passwd", "pwd", "pw", "p", "secret", "token", "bar", "test", "mypassword", "example", "x-oauth-basic"}, strings.ToLower(text))
}

// afterWord matches a secret that follows the word text[start:end] with no = or : between them.
func afterWord(text string, start, end int) Match {
	word, rest := text[start:end], text[end+1:]
	if len(word) > 1 && len(word) < 3 || len(word) > 16 {
		return Match{}
	}
	isFlag := start > 0 && text[start-1] == '-'
	switch {
	case word == "Bearer" || word == "bearer" || word == "Basic" || strings.EqualFold(word, "token") && hasSuffixFold(text[:start], "authorization: "):
		rest = ahead(rest, 0)
		value := strings.TrimRight(rest[:runLength(rest, func(c byte) bool { return isBase64(c) || c == '.' || c == '~' })], ".")
		inHeader := strings.Contains(strings.ToLower(text[max(0, start-20):start]), "authorization")
		if len(value) >= 12 && !isPlaceholder(value) && (looksRandom(value) || inHeader && !isWords(value)) {
			return Match{end + 1, end + 1 + len(value), "authorization header"}
		}
	case isFlag && (word == "u" || word == "user") && strings.Contains(text[max(0, start-200):start], "curl "):
		from, to, _ := valueAt(text, end+1)
		if user, password, ok := strings.Cut(text[from:to], ":"); ok && !isPlaceholder(password) && !isStockPassword(password) {
			return Match{from + len(user) + 1, to, "password"}
		}
	case text[end] == '>' && start > 0 && text[start-1] == '<':
		if value, _, ok := strings.Cut(rest[:min(len(rest), 256)], "</"); ok {
			if rule := assigned(word, value, quoted); rule != "" {
				return Match{end + 1, end + 1 + len(value), rule}
			}
		}
	case isFlag || word == "password" || word == "PASSWORD":
		name := text[len(trimRun(text[max(0, end-64):end], isWord))+max(0, end-64) : end]
		if isFlag && !strings.HasPrefix(name, "--") || kindOf(name) == harmless {
			break
		}
		from, to, _ := valueAt(text, end+1)
		if rule := assigned(name, text[from:to], bare); rule != "" && (isFlag || count(text[from:to], isDigit) > 0) {
			return Match{from, to, rule}
		}
	}
	return Match{}
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}

// style is how a value is written.
type style int

const (
	bare     style = iota // it may be an expression in code
	quoted                // a string
	exported              // NAME=value, as in a shell
)

// assignment matches the value after the = or : at i, if the name before it is that of a secret.
func assignment(text string, i int) Match {
	before := text[max(0, i-100):i]
	if i+1 == len(text) || text[i+1] == text[i] || before == "" || strings.IndexByte("=!<>:", before[len(before)-1]) >= 0 {
		return Match{}
	}
	named := trimRun(trimRun(before, isBlank), oneOf(`"'\]`))
	name := named[len(trimRun(named, isWord)):]
	if kindOf(name) == harmless {
		// A type may stand between a name and its value.
		if name != "str" && name != "string" && name != "String" {
			return Match{}
		}
		named = trimRun(named[:len(named)-len(name)], oneOf(" :&"))
		name = named[len(trimRun(named, isWord)):]
	}
	after := i + 1
	if text[after] == '=' || text[after] == '>' { // := and =>
		after++
	}
	start, end, how := valueAt(text, after+runLength(ahead(text, after), isBlank))
	if how == bare && start == i+1 && text[i] == '=' && strings.HasSuffix(before, name) && count(strings.TrimPrefix(name, "n"), isLower) == 0 {
		how = exported
	}
	if rule := assigned(name, text[start:end], how); rule != "" {
		return Match{start, end, rule}
	}
	return Match{}
}

// valueAt finds the extent of the value that starts at i, without its quotes. These may be escaped.
func valueAt(text string, i int) (start, end int, how style) {
	rest := ahead(text, i)
	escapes := runLength(rest, oneOf(`\`))
	if escapes < len(rest) && strings.IndexByte("\"'`", rest[escapes]) >= 0 {
		mark, rest := rest[:escapes+1], rest[escapes+1:]
		for n := 0; n < len(rest) && rest[n] != '\n'; n++ {
			if strings.HasPrefix(rest[n:], mark) {
				return i + len(mark), i + len(mark) + n, quoted
			} else if rest[n] == '\\' && escapes == 0 {
				n++
			}
		}
		i += len(mark) // the text was cut short
	}
	rest = ahead(text, i)
	n := runLength(rest, func(c byte) bool { return c > ' ' && c < 0x7f && strings.IndexByte("\"'`\\,;", c) < 0 })
	// In a query, & starts the next parameter.
	if amp := strings.IndexByte(rest[:n], '&'); amp >= 0 && strings.Contains(rest[amp:n], "=") {
		n = amp
	}
	return i, i + len(strings.TrimRight(rest[:n], ")]}.:")), bare
}

// kind is what a name says of its value.
type kind int

const (
	harmless kind = iota
	password      // chosen by a person, so it may be short and plain
	key           // made by a machine
)

func kindOf(name string) kind {
	name = trimRun(name, func(c byte) bool { return !isLetter(c) })
	if len(name) < 3 || strings.IndexByte("dsetnyhl", name[len(name)-1]|0x20) < 0 {
		return harmless
	}
	// The last letters of the name, in lower case and without signs.
	var buffer [24]byte
	at := len(buffer)
	for i := len(name) - 1; i >= 0 && at > 0; i-- {
		if isLetter(name[i]) {
			at--
			buffer[at] = name[i] | 0x20
		}
	}
	endsIn := func(suffixes ...string) bool {
		letters := buffer[at:]
		for _, suffix := range suffixes {
			if len(letters) >= len(suffix) && string(letters[len(letters)-len(suffix):]) == suffix {
				return true
			}
		}
		return false
	}
	switch {
	case endsIn("password", "passwd", "passphrase", "secret", "secretkey", "dbpass", "dbpwd", "sqlpwd"), strings.HasSuffix(name, "_PASS"), name == "Pwd":
		return password
	case endsIn("token"):
		if endsIn("pagetoken", "nexttoken", "continuationtoken", "synctoken", "publickeytoken", "resumetoken", "idempotencytoken", "progresstoken",
			"startingtoken", "paginationtoken", "clienttoken", "requesttoken", "creationtoken", "updatetoken", "changetoken") {
			return harmless
		}
		return key
	case endsIn("apikey", "accesskey", "privatekey", "accountkey", "authkey", "signingkey", "encryptionkey", "masterkey", "licensekey", "subscriptionkey",
		"appkey", "clientkey", "servicekey", "rolekey", "secretkeybase", "clientkeydata", "credential", "credentials", "auth", "authorization"):
		return key
	case strings.HasSuffix(name, "_KEY") && !endsIn("publickey", "pubkey", "cachekey", "gpgkey", "publishablekey"):
		return key
	}
	return harmless
}

// assigned returns the rule by which the value of a name is a secret, or "".
func assigned(name, value string, how style) string {
	if name == declared && value != "" && !strings.HasPrefix(value, "[masked") {
		return "declared secret"
	} else if len(value) < 6 || len(value) > longestValue {
		return ""
	}
	k := kindOf(name)
	if k == harmless || isPlaceholder(value) || isStockPassword(value) || strings.ContainsAny(value, "\n\t") || strings.Contains(value, "://") || isPath(value) {
		return ""
	}
	if how == bare && isCode(value) || strings.Contains(value, " ") && (k == key || count(value, oneOf(" ")) > 1 || count(value, isDigit) == 0) {
		return ""
	}
	switch {
	case strings.HasPrefix(value, "arn:"), strings.HasPrefix(value, `\u`), k == key && strings.Contains(strings.ToLower(value), strings.ToLower(name)):
	case k == key && len(value) >= 12 && looksRandom(value):
		return "assigned key"
	case k == key && len(value) >= 16 && how != bare && count(value, isDigit) >= 2 && count(value, isLetter) >= 2 && !isCode(value):
		return "assigned key"
	case k == password && !isWords(value) && (how != bare || count(value, isDigit) > 0 || looksRandom(value) || strings.ContainsAny(value[1:], "!@#$")):
		return "password"
	case k == password && how != bare && len(value) >= 8 && !namesItself(name, value, how):
		return "password"
	}
	return ""
}

// namesItself reports whether words are the name of a field or a label, as in PASSWORD = "user_password".
func namesItself(name, value string, how style) bool {
	if how == exported {
		return count(value, isLower) == 0
	}
	lower := strings.ToLower(value)
	return kindOf(value) != harmless || count(value, isLower) == 0 || strings.ContainsAny(value, ".:/") || !strings.Contains(strings.ToLower(name), "pass") ||
		strings.HasPrefix(lower, "password") || slices.Contains([]string{"required", "optional", "disabled", "encrypted", "undefined"}, lower)
}

func isPath(value string) bool {
	return (value[0] == '/' || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/")) && !looksRandom(value)
}

// isCode reports whether a value reads as an expression.
func isCode(value string) bool {
	if at := strings.IndexAny(value, "([{<"); at >= 0 && runLength(value, func(c byte) bool { return isWord(c) || strings.IndexByte(".&*!>:$@", c) >= 0 }) == at {
		return true
	}
	return strings.Contains(value, "->") || strings.Contains(value, "::") || strings.ContainsAny(value[:1], "&*-") || strings.HasPrefix(value, "0x") && len(value) <= 21 ||
		!looksRandom(value) && (strings.Contains(value, ".") || count(value, isLower) == 0 && strings.Contains(value, "_"))
}
