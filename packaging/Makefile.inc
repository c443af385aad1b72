# debian/ is listed by file, because a package's build fills that folder.
EXTRA_DIST += \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/muster.docs \
	debian/muster.install \
	debian/muster.links \
	debian/rules \
	debian/source/format \
	packaging/Containerfile \
	packaging/spack
