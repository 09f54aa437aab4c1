package tools

import (
	"strings"

	"devspace/runner/api"
)

// describeContainer returns the sentences that a command in a container adds to its result, each after a space.
func describeContainer(report api.ContainerReport) string {
	sentences := append([]string{""}, report.ContainerNotes...)
	if len(report.Previews) > 0 && report.Previews[0].URL != "" {
		sentences = append(sentences, "Give the user the url in previews; it opens only in a browser on their machine.")
	} else if len(report.Previews) > 0 {
		sentences = append(sentences, "The user cannot open its port, because DEVSPACE_PREVIEW_PORT is taken or is 0.")
	}
	return strings.Join(sentences, " ")
}
