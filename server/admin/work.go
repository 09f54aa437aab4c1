package admin

import (
	"context"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"devspace/server/owner"
)

const chatsPerPage = 25

// workPage is the home page. Query is passed on to its list of chats.
type workPage struct {
	Serving bool
	Query   template.URL
}

func (p *Panel) home(ctx context.Context, r *http.Request) (view, error) {
	return view{"work", workPage{Serving: p.serving(ctx), Query: template.URL(r.Form.Encode())}}, nil
}

type chatList struct {
	Chats []owner.Chat
	// Newest and Older are links to other pages, where there are any.
	Newest, Older string
}

func (p *Panel) chats(ctx context.Context, r *http.Request) (view, error) {
	query := owner.ChatQuery{ProjectRef: r.FormValue("project"), Limit: chatsPerPage}
	if r.Form.Has("few") {
		query.Limit = 5
	}
	query.BeforeTime, _ = time.Parse(time.RFC3339Nano, r.FormValue("beforeTime"))
	query.BeforeID, _ = strconv.ParseInt(r.FormValue("beforeId"), 10, 64)
	limit := query.Limit
	query.Limit++
	chats, err := p.Owner.Chats(ctx, query)
	shown, link := chatList{Chats: chats}, url.Values{}
	if query.ProjectRef != "" {
		link.Set("project", query.ProjectRef)
	}
	if !query.BeforeTime.IsZero() {
		shown.Newest = "/?" + link.Encode()
	}
	if len(chats) > limit {
		shown.Chats = chats[:limit]
		link.Set("beforeTime", chats[limit-1].ActiveAt.Format(time.RFC3339Nano))
		link.Set("beforeId", strconv.FormatInt(chats[limit-1].ID, 10))
		shown.Older = "/?" + link.Encode()
	}
	return view{"chats", shown}, err
}
