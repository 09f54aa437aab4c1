package sandbox

import (
	"fmt"
	"strings"

	"github.com/docker/docker/api/types/image"

	"devspace/runner/api"
)

// environment is what a container adds to its image's variables.
func environment(from image.InspectResponse, settings api.Sandbox) []string {
	path := "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	if from.Config != nil {
		for _, entry := range from.Config.Env {
			if value, ok := strings.CutPrefix(entry, "PATH="); ok {
				path = value
			}
		}
	}
	env := []string{
		"HOME=" + homePath, "USER=" + userName, "GOMODCACHE=" + homePath + "/go/pkg/mod",
		fmt.Sprintf("PATH=%[1]s/.local/bin:%[1]s/bin:%[1]s/go/bin:%[1]s/.cargo/bin:%[2]s", homePath, path),
	}
	if settings.Network != api.NetworkAllowlist {
		return env
	}
	address := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	const direct = "localhost,127.0.0.1,::1," + userName
	return append(env, "http_proxy="+address, "https_proxy="+address, "HTTP_PROXY="+address, "HTTPS_PROXY="+address,
		"no_proxy="+direct, "NO_PROXY="+direct,
		// These tools do not follow the usual variables by themselves.
		"NODE_USE_ENV_PROXY=1", "YARN_HTTP_PROXY="+address, "YARN_HTTPS_PROXY="+address,
		"GRADLE_OPTS="+javaProxy, "MAVEN_OPTS="+javaProxy+" -Daether.connector.http.useSystemProperties=true")
}

var javaProxy = fmt.Sprintf(
	"-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d", proxyPort)
