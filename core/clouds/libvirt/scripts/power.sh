# look: tells whether a machine exists and does not run. start: makes it run.
# No Command holds this script: it is sent with the data of the machine's claim.
. ./common.sh
. ./domain.sh

look() {
  listed "$domain" list --all --name || return 0
  listed "$domain" list --state-running --name || echo "k3span-result stopped=true"
}

start() {
  listed "$domain" list --all --name || fail "its domain $domain is gone. Run 'k3span replace', or remove the node."
  state=$(must domstate "$domain")
  case $state in
    running) ;;
    # As QEMU leaves a guest whose disk has no room to grow.
    paused) must resume "$domain" ;;
    pmsuspended) must dompmwakeup "$domain" ;;
    *)
      stopped || must destroy "$domain"
      ! $own_network || listed "$network" net-list --name || must net-start "$network"
      must start "$domain"
      ;;
  esac
}

"$1"
