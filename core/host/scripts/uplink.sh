# The interface of the default route for the IP family $1.
uplink_of() {
  ip "-$1" route show default | sed -n '1s/.* dev \([^ ]*\).*/\1/p'
}
