#!/bin/sh
# The programs that the tests marked `real` need: a SLURM of two nodes, Snakemake's SLURM plugin, Podman and Apptainer.
# It is for a disposable Debian machine, as root, with micromamba and uv on PATH. All listens on loopback only.
#
#   components.sh run COMMAND...   install, start, run the command, stop
#   components.sh install | start | stop
#
# After `start`, `. $HORUS_COMPONENTS/env` prepares a shell for `pytest -m real`.
set -eu

home=${HORUS_COMPONENTS:-${TMPDIR:-/tmp}/horus-components}
live=$home/live

install() {
    mkdir -p "$home"
    packages="slurm-wlm munge podman runc busybox-static bindfs bwa samtools bcftools"
    if [ "$(dpkg-query -W -f '${db:Status-Status}\n' $packages 2>&1 | sort -u)" != installed ]; then
        apt-get update -qq
        # Left to themselves, the packages would start daemons of their own.
        [ -e /usr/sbin/policy-rc.d ] || {
            printf '#!/bin/sh\nexit 101\n' > /usr/sbin/policy-rc.d
            chmod +x /usr/sbin/policy-rc.d
            muzzled=yes
        }
        DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $packages > /dev/null
        [ -z "${muzzled-}" ] || rm /usr/sbin/policy-rc.d
    fi
    [ -x "$home/apptainer/bin/apptainer" ] ||
        micromamba create -q -y -p "$home/apptainer" --override-channels -c conda-forge apptainer
    # An environment of its own, as a plan needs nothing of ours, and the plugin slows every start of Snakemake.
    [ -x "$home/snakemake/bin/snakemake" ] || {
        uv venv -q --clear --no-project --python '>=3.11' "$home/snakemake"
        uv pip install -q --compile-bytecode --python "$home/snakemake" 'snakemake>=9.11.4,<10' \
            snakemake-executor-plugin-slurm==2.8.0
    }
}

start_slurm() {
    host=$(hostname -s)
    # SLURM binds to the address that the host's name has.
    case $(getent ahostsv4 "$host") in
        127.*) ;;
        *) echo "$host must resolve to a loopback address; add it to /etc/hosts" >&2; exit 1 ;;
    esac
    address=$(getent ahostsv4 "$host" | awk 'NR == 1 { print $1 }')
    mkdir "$live/state" "$live/spool-$host" "$live/spool-second"
    mungekey -c -k "$live/munge.key"
    munged -f --key-file="$live/munge.key" -S "$live/munge.socket" --pid-file="$live/munged.pid" \
        --log-file="$live/munged.log" --seed-file="$live/munge.seed"
    cat > "$live/slurm.conf" <<END
ClusterName=test
SlurmctldHost=$host($address)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$live/munge.socket
StateSaveLocation=$live/state
SlurmdSpoolDir=$live/spool-%n
SlurmctldPidFile=$live/slurmctld.pid
SlurmdPidFile=$live/slurmd.%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
DefMemPerCPU=500
SlurmdParameters=config_overrides
EnforcePartLimits=ALL
GresTypes=gpu
NodeName=$host NodeAddr=$address CPUs=16 RealMemory=32000 Gres=gpu:1
NodeName=second NodeHostname=$host NodeAddr=$address Port=6820 CPUs=16 RealMemory=32000
PartitionName=main Nodes=$host Default=YES
PartitionName=gpu Nodes=$host
PartitionName=closed Nodes=$host State=DOWN
PartitionName=both Nodes=ALL
END
    echo "NodeName=$host Name=gpu File=/dev/null" > "$live/gres.conf"
    # Snakemake's plugin removes SLURM_CONF inside its jobs.
    printf '#!/bin/sh\nSLURM_CONF="%s" exec "%s" "$@"\n' "$live/slurm.conf" "$(command -v srun)" > "$live/bin/srun"
    chmod +x "$live/bin/srun"
    slurmctld -c -L "$live/slurmctld.log"
    for node in "$host" second; do slurmd -N "$node" -L "$live/slurmd.$node.log"; done
    for _ in $(seq 60); do
        [ "$(sinfo -h -p both -o %T 2> /dev/null)" != idle ] || return 0
        sleep 0.5
    done
    tail "$live/slurmctld.log" "$live"/slurmd.*.log >&2
    exit 1
}

# No registry is needed: both images are BusyBox and nothing else.
make_images() {
    root=$live/rootfs
    mkdir -p "$root/bin" "$root/etc" "$root/tmp" "$root/proc" "$root/sys" "$root/dev"
    cp "$(command -v busybox)" "$root/bin/"
    for name in $(busybox --list); do [ -e "$root/bin/$name" ] || ln -s busybox "$root/bin/$name"; done
    echo 'root:x:0:0::/:/bin/sh' > "$root/etc/passwd"
    echo 'root:x:0:' > "$root/etc/group"
    echo one > "$root/etc/edition"
    # These settings also work inside another container, which may not raise limits or make networks.
    cat > "$live/containers.conf" <<END
[containers]
netns = "none"
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
pull_policy = "never"
events_logger = "none"
tmp_dir = "$live/podman/tmp"
END
    cat > "$live/storage.conf" <<END
[storage]
driver = "vfs"
graphroot = "$live/podman/images"
runroot = "$live/podman/run"
END
    ln -s "$home/apptainer/bin/apptainer" "$live/bin/"
    tar -C "$root" -c . | podman import -q - localhost/busybox:1 > /dev/null
    PATH=$home/apptainer/bin:$PATH apptainer -s build "$live/busybox.sif" "$root"
}

start() {
    stop
    mkdir -p "$live/bin"
    cat > "$home/env" <<END
export HORUS_COMPONENTS="$home" PATH="$live/bin:\$PATH" SLURM_CONF="$live/slurm.conf"
export CONTAINERS_CONF="$live/containers.conf" CONTAINERS_STORAGE_CONF="$live/storage.conf"
END
    . "$home/env"
    make_images
    start_slurm
}

stop() {
    [ -d "$live" ] || return 0
    for file in "$live"/slurmd.*pid "$live/slurmctld.pid" "$live/munged.pid"; do
        pid=$(cat "$file" 2> /dev/null) || continue
        daemon=$(basename "$file" | cut -d. -f1)
        [ "$(cat "/proc/$pid/comm" 2> /dev/null)" = $daemon ] || continue
        [ $daemon != slurmd ] || SLURM_CONF=$live/slurm.conf scancel --me || true
        kill "$pid"
        for _ in $(seq 100); do
            grep -qs '^State:.[^Z]' "/proc/$pid/status" || continue 2
            sleep 0.1
        done
        kill -KILL "$pid"
    done
    # In a subshell, and only with the settings that point at these tests' own storage.
    [ ! -f "$live/storage.conf" ] || (. "$home/env" && podman rm --all --force --time 0 > /dev/null) || true
    rm -rf "$live" "$home/env"
}

case ${1-} in
    install | start | stop) "$1" ;;
    run)
        shift
        install
        trap stop EXIT
        trap 'exit 130' INT TERM
        start
        "$@"
        ;;
    *) sed -n '2,8s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
