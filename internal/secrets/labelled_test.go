package secrets

import (
	"encoding/base64"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

// This file is a model-labelled set of made-up secrets, and of text that looks like some.
// In a sample, «…» is the secret, and {a20} is 20 random characters of the alphabet a.

var alphabets = map[string]string{
	"a": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
	"u": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_",
	"b": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/",
	"h": "0123456789abcdef",
	"C": "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
	"d": "0123456789",
}

var blank = regexp.MustCompile(`\{[aubhCd]\d+\}`)

// fill returns a sample's text, and the secret in it.
func fill(sample string, r *rand.Rand) (text, secret string) {
	text = blank.ReplaceAllStringFunc(sample, func(field string) string {
		alphabet := alphabets[field[1:2]]
		length, _ := strconv.Atoi(field[2 : len(field)-1])
		filled := make([]byte, length)
		for i := range filled {
			filled[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(filled)
	})
	text = strings.NewReplacer("{begin}", "-----BEGIN", "{end}", "-----END", "{jwt}", base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"HS256"}`))).Replace(text)
	_, secret, _ = strings.Cut(text, "«")
	secret, _, _ = strings.Cut(secret, "»")
	return strings.NewReplacer("«", "", "»", "").Replace(text), secret
}

// tokens are tried in each of the places.
var tokens = []string{
	"AKIA{C16}", "ghp_{a36}", "gho_{a36}", "github_pat_{a22}_{a59}", "glpat-{a1}{u18}{a1}", "sk-ant-api03-{u93}AA", "sk-proj-{u120}", "sk-{a48}", "sk-{h32}",
	"sk_live_{a24}", "whsec_{a32}", "xoxb-{d12}-{d12}-{a24}", "AIza{u35}", "GOCSPX-{u28}", "ya29.{u100}", "hf_{a34}", "gsk_{a52}", "xai-{a80}",
	"lsv2_pt_{h32}_{h10}", "npm_{a36}", "pypi-AgEIcHlwaS5vcmc{u70}", "dckr_pat_{u27}", "SG.{u22}.{u43}", "shpat_{h32}", "dop_v1_{h64}", "dapi{h32}",
	"hvs.{u90}", "lin_api_{a40}", "tskey-auth-{a16}-{a32}", "{jwt}.eyJ{u40}.{u43}",
}

var places = []string{
	"%s", "export KEY=%s\n", `{"value": "%s"}`, "The key is %s.", `"line one\n%s\n"`, "\x1b[32m%s\x1b[0m", "https://example.com/?k=%s&x=1", "backup-%s.txt", "q=Bearer%%20%s",
}

var inContext = []string{
	"DATABASE_URL=postgres://app:«{a14}»@db.internal:5432/app", "redis://:«{h24}»@cache:6379/0", "mongodb+srv://admin:«p@ss/w0rd{d3}»@cluster0.example.net/db?x=1",
	"mysql://root:«hunter2»@localhost/db", "amqp://svc:«correcthorse»@mq", "git clone https://«{h40}»@example.com/r.git", "https://me@example.com:«{a12}»@proxy:8080",
	"AWS_SECRET_ACCESS_KEY=«{b40}»", "aws_secret_access_key = «{b40}»", "DB_PASSWORD=«swordfish»", "POSTGRES_PASSWORD: «{a12}»", `password = "«Tr0ub4dor&3»"`,
	`{"password": "«{a10}»"}`, `"{\"api_key\": \"«{h32}»\"}"`, `apiKey: '«{a32}»',`, `client_secret := "«{u40}»"`, `'password' => '«S3cr3t!{a4}»'`,
	`SECRET_KEY = 'django-insecure-«{a30}»'`, `token: str = "«{h40}»"`, `os.environ["SERVICE_TOKEN"] = "«{a32}»"`, "PGPASSWORD=«{a12}» psql -h db",
	"Authorization: Bearer «{a40}»", "Authorization: Basic «{b22}==»", "authorization: token «{h40}»", "X-Api-Key: «{a32}»", "curl -u admin:«{a12}» https://example.com",
	"login --password «{a6}7{a6}»", "deploy --api-key=«{h32}»", "<password>«{a6}4{a6}»</password>", "machine example.com login me password «{a6}9{a6}»",
	"Server=db;User Id=sa;Password=«{a8}!1»;", "AccountName=x;AccountKey=«{b86}==»;", "//registry.example.com/:_authToken=«{h8}-{h4}-{h4}-{h4}-{h12}»",
	"https://example.com/cb?access_token=«{a40}»&state=1", "spring.datasource.password=«{a6}2{a6}»", "MAILGUN_KEY=«{h32}»", `"auth": "«{b40}»"`,
	"https://hooks.slack.com/services/T{C10}/B{C10}/«{a24}»",
	"{begin} RSA PRIVATE KEY-----\n{b64}\n«{b64}\n{b30}==»\n{end} RSA PRIVATE KEY-----\n", `"{begin} PRIVATE KEY-----\n«{b64}\n{b6}»\n{end} PRIVATE KEY-----\n"`,
	"1\t{begin} OPENSSH PRIVATE KEY-----\n2\t«{b70}»\n[cut short]", "{begin} RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{h32}\n\n«{b64}»\n",
}

// beyondReach is secrets that nothing around them gives away. They count against recall.
var beyondReach = []string{
	"the password is «{a12}»", "«{b40}»", "mysql -uroot -p«{a10}»", "password: «swordfish»", "client = Client('«{h32}»')", "Cookie: session=«{a32}»",
}

var lookalikes = []string{
	`"signature": "{b600}"`, `"encrypted_content": "gAAAAA{u1500}"`, "data:image/png;base64,{b8000}", "commit {h40}", "sha256:{h64}", `"integrity": "sha512-{b86}=="`,
	`"id": "toolu_01{a22}"`, `"call_id": "call_{a24}"`, "{h8}-{h4}-{h4}-{h4}-{h12}", `"max_tokens": 100000`, `"next_page_token": "{a40}"`, `"cache_key": "{h32}"`,
	"ssh-ed25519 AAAAC3{b62} me@example.com", "{begin} PUBLIC KEY-----\n{b64}\n{end} PUBLIC KEY-----", "{begin} CERTIFICATE-----\n{b64}\n{end} CERTIFICATE-----",
	`if line == "{begin} RSA PRIVATE KEY-----" {`, "postgres://user:password@localhost/db", "postgres://app:${DB_PASSWORD}@db/app", "https://example.com:8443/a@b",
	"git@example.com:team/repo.git", "ssh://git@example.com:22/repo", `fmt.Sprintf("redis://:%s@%s", p, h)`, "password = getpass.getpass()", "password: string;",
	"self.password = password", `password = os.environ["PASSWORD"]`, "token = lexer.next_token2()", "api_key=settings.OPENAI_API_KEY", "API_KEY=your_api_key_here",
	"TOKEN=${{ secrets.GITHUB_TOKEN }}", `"password": "Enter your password"`, `PASSWORD_FIELD = "password"`, `secret = "my-tls-secret"`, "PASSWORD=<password>",
	"PWD=/home/me/project1", "sk-learn-is-a-library-for-machine-learning", "task-{h32}", "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", "Bearer authentication is used",
	"secret = ctx->secret2;", "hf_hub_download_and_cache_the_model_files", "private_key: /etc/ssl/server1.key", `if password == "" {`, "OLDPWD=/tmp/x1",
}
