package oauth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const ticketTTL = 15 * time.Minute

// A ticket proves that the password was given, for one
// authorization request and one grant. It travels in the form and not in a
// cookie, so another site cannot make a browser send it, and nothing is stored
// for a page that is abandoned.

func (a *approval) newTicket(grantID string, expires time.Time) string {
	deadline := strconv.FormatInt(expires.Unix(), 10)
	mac := sign(a.st.cfg.Key("oauth ticket"), grantID, deadline, a.st.cfg.Epoch, a.query.Encode())
	return grantID + "." + deadline + "." + mac
}

// readTicket returns the id of the grant that a ticket may make.
func (a *approval) readTicket(ticket string) (grantID string, ok bool) {
	grantID, rest, _ := strings.Cut(ticket, ".")
	deadline, _, _ := strings.Cut(rest, ".")
	seconds, err := strconv.ParseInt(deadline, 10, 64)
	expires := time.Unix(seconds, 0)
	signed := hmac.Equal([]byte(ticket), []byte(a.newTicket(grantID, expires)))
	return grantID, err == nil && signed && time.Now().Before(expires)
}

func sign(key []byte, parts ...string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(mac.Sum(nil))
}
