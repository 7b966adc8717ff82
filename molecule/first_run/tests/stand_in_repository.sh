# Builds a signed apt repository in /srv/slurm, and prints its key.
# Its packages have SchedMD's names, and stand in for them by depending on the system's own Slurm.
{
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq
    apt-get install -yqq --no-install-recommends apt-utils gpg gpg-agent
    version=$(apt-cache show slurmd | sed -n 's/^Version: //p' | head -n 1)
    mkdir -p /srv/slurm /tmp/package/DEBIAN
    cd /srv/slurm
    for pair in =slurm-wlm-basic-plugins -client=slurm-client -slurmd=slurmd -slurmctld=slurmctld \
        -slurmdbd=slurmdbd -sackd=sackd -libpam-slurm-adopt=libpam-slurm-adopt; do
        suffix=${pair%=*}
        printf '%s\n' "Package: slurm-smd$suffix" "Version: $version" "Architecture: all" \
            "Depends: ${pair#*=}${suffix:+, slurm-smd}" "Maintainer: Railyard tests" "Description: stand-in" \
            >/tmp/package/DEBIAN/control
        dpkg-deb --build /tmp/package .
    done
    apt-ftparchive packages . >Packages
    apt-ftparchive release . >/tmp/Release
    gpg --batch --passphrase '' --quick-generate-key stand-in ed25519
    gpg --batch --clearsign --output InRelease /tmp/Release
} >&2
gpg --armor --export
