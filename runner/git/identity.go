package git

import (
	"cmp"
	"context"
	"os"
	"strings"
)

// Identity returns the variables that give commits the name and address that the user's own would have.
func (f Folders) Identity(ctx context.Context) map[string]string {
	settings := map[string]string{}
	args := []string{"config", "-z", "--get-regexp", `^(user|author|committer)\.(name|email)$`}
	_ = (&Repository{Folders: f, WorkTree: f.Git}).EachRecord(ctx, args, func(setting string) { // Git fails if none is set
		key, value, _ := strings.Cut(setting, "\n")
		settings[key] = value
	})
	variables := map[string]string{}
	for _, role := range []string{"author", "committer"} {
		for _, field := range []string{"name", "email"} {
			name := strings.ToUpper("GIT_" + role + "_" + field)
			if value := cmp.Or(os.Getenv(name), settings[role+"."+field], settings["user."+field]); value != "" {
				variables[name] = value
			}
		}
	}
	return variables
}
