// Package oauthtest is an OAuth client for tests. It knows DevSpace only as a
// browser and ChatGPT do: by its metadata and its pages. Every request goes to
// the base URL, whatever origin the server names, and no callback is requested.
package oauthtest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// Callback is the redirect URI that a Client registers.
const Callback = "https://chatgpt.com/connector_platform_oauth_redirect"

// Client is a registered OAuth client whose user knows a password.
// Its methods fail the test when the server cannot be reached.
type Client struct {
	ID, Secret string
	Password   string
	// Resource is the MCP URL that the server names.
	Resource string
	// Header is added to every request.
	Header http.Header

	t         testing.TB
	base      string
	endpoints struct {
		Authorize string `json:"authorization_endpoint"`
		Token     string `json:"token_endpoint"`
		Register  string `json:"registration_endpoint"`
		Revoke    string `json:"revocation_endpoint"`
	}
}

type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Tokens is the token endpoint's answer. A refusal has only Status and Error.
type Tokens struct {
	Status    int    `json:"-"`
	Error     string `json:"error"`
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
	ExpiresIn int    `json:"expires_in"`
}

// New reads the metadata of the server at base and registers a public client.
func New(t testing.TB, base, password string) *Client {
	t.Helper()
	c := &Client{t: t, base: base, Password: password, Header: http.Header{}}
	var protected struct{ Resource string }
	c.decode(c.Get("/.well-known/oauth-protected-resource/mcp"), &protected)
	c.decode(c.Get("/.well-known/oauth-authorization-server"), &c.endpoints)
	c.Resource = protected.Resource
	if reply := c.Register(nil); reply.Status != http.StatusCreated {
		t.Fatalf("registration: %d %s", reply.Status, reply.Body)
	}
	return c
}

// Register registers again with changed metadata. On success the client takes the new identity.
func (c *Client) Register(changes map[string]any) Reply {
	c.t.Helper()
	metadata := map[string]any{
		"client_name": "Test client", "redirect_uris": []string{Callback}, "token_endpoint_auth_method": "none",
	}
	maps.Copy(metadata, changes)
	body, err := json.Marshal(metadata)
	c.must(err)
	reply := c.send(http.MethodPost, c.endpoints.Register, "application/json", body)
	if reply.Status == http.StatusCreated {
		var issued struct {
			ID     string `json:"client_id"`
			Secret string `json:"client_secret"`
		}
		c.decode(reply, &issued)
		c.ID, c.Secret = issued.ID, issued.Secret
	}
	return reply
}

// Grant approves the folders with these names or paths, and returns the tokens.
// With no scopes it approves all three.
func (c *Client) Grant(folders []string, scopes ...string) Tokens {
	c.t.Helper()
	tokens := c.Exchange(c.Approve(folders, scopes...))
	if tokens.Status != http.StatusOK {
		c.t.Fatalf("code exchange: %+v", tokens)
	}
	return tokens
}

// Approve is Grant up to the callback.
func (c *Client) Approve(folders []string, scopes ...string) (code, verifier string) {
	c.t.Helper()
	if len(scopes) == 0 {
		scopes = []string{"project:read", "project:write", "process:execute"}
	}
	target, verifier := c.AuthorizeURL(url.Values{"scope": {strings.Join(scopes, " ")}})
	reply := c.Submit(c.SignIn(target), slices.Concat(scopes, folders)...)
	if code = reply.Callback().Get("code"); code == "" {
		c.t.Fatalf("the approval gave no code: %d %s %s", reply.Status, reply.Header.Get("Location"), reply.Text())
	}
	return code, verifier
}

// AuthorizeURL returns a new authorization request and its PKCE verifier. A nil change removes a parameter.
func (c *Client) AuthorizeURL(changes url.Values) (target, verifier string) {
	verifier = rand.Text() + rand.Text()
	challenge := sha256.Sum256([]byte(verifier))
	query := url.Values{
		"response_type": {"code"}, "client_id": {c.ID}, "redirect_uri": {Callback}, "state": {rand.Text()},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
		"resource": {c.Resource},
	}
	maps.Copy(query, changes)
	return c.endpoints.Authorize + "?" + query.Encode(), verifier
}

// SignIn opens an authorization request, gives the password and returns the next page.
func (c *Client) SignIn(target string) Reply {
	c.t.Helper()
	return c.Submit(c.Get(target))
}

func (c *Client) Exchange(code, verifier string) Tokens {
	c.t.Helper()
	return c.Token(url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}, "redirect_uri": {Callback},
	})
}

func (c *Client) Refresh(token string) Tokens {
	c.t.Helper()
	return c.Token(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}})
}

// Token calls the token endpoint, adding the client's credentials and resource unless fields has them.
func (c *Client) Token(fields url.Values) Tokens {
	c.t.Helper()
	form := url.Values{"client_id": {c.ID}, "client_secret": {c.Secret}, "resource": {c.Resource}}
	maps.Copy(form, fields)
	reply := c.Post(c.endpoints.Token, form)
	tokens := Tokens{Status: reply.Status}
	c.decode(reply, &tokens)
	return tokens
}

// Revoke revokes a token and returns the HTTP status.
func (c *Client) Revoke(token string) int {
	c.t.Helper()
	return c.Post(c.endpoints.Revoke, url.Values{"client_id": {c.ID}, "client_secret": {c.Secret}, "token": {token}}).Status
}

// Get requests a URL or a path, and follows no redirect.
func (c *Client) Get(target string) Reply {
	c.t.Helper()
	return c.send(http.MethodGet, target, "", nil)
}

// Post sends a form to a URL or a path, and follows no redirect.
func (c *Client) Post(target string, form url.Values) Reply {
	c.t.Helper()
	return c.send(http.MethodPost, target, "application/x-www-form-urlencoded", []byte(form.Encode()))
}

var browser = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (c *Client) send(method, target, contentType string, body []byte) Reply {
	c.t.Helper()
	parsed, err := url.Parse(target)
	c.must(err)
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base+parsed.RequestURI(), bytes.NewReader(body))
	c.must(err)
	request.Close = true // tests restart servers
	maps.Copy(request.Header, c.Header)
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := browser.Do(request)
	c.must(err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	c.must(err)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(content)}
}

func (c *Client) decode(reply Reply, value any) {
	c.t.Helper()
	if err := json.Unmarshal([]byte(reply.Body), value); err != nil {
		c.t.Fatalf("want JSON, got %d %s", reply.Status, reply.Body)
	}
}

func (c *Client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
