deploydir = $(pkgdatadir)/deploy
dist_deploy_DATA = \
	share/deploy/Containerfile \
	share/deploy/alerts.yaml \
	share/deploy/daemonset.yaml \
	share/deploy/host-devices.patch.yaml \
	share/deploy/interop-feed@.service \
	share/deploy/interop-probe.service \
	share/deploy/interop-probe.timer \
	share/deploy/pod.yaml \
	share/deploy/publish.sh
