package runner

func isMountPoint(path string) (bool, error) { return onOtherDeviceThanParent(path) }
