package sandbox

import (
	"context"
	"path/filepath"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
)

// StackFolders gives the folders that this machine's DevSpace stacks were started from, or nil without an engine.
func StackFolders(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	docker, err := client.NewClientWithOpts(client.WithHost(engineHost()), client.WithAPIVersionNegotiation())
	if err != nil {
		return nil
	}
	defer docker.Close()
	labelled := filters.NewArgs(filters.Arg("label", "devspace.stack")) // the server service in compose.yaml
	servers, _ := docker.ContainerList(ctx, container.ListOptions{All: true, Filters: labelled})
	var folders []string
	for _, server := range servers {
		if folder := server.Labels["com.docker.compose.project.working_dir"]; filepath.IsAbs(folder) {
			folders = append(folders, filepath.Clean(folder))
		}
	}
	return folders
}
