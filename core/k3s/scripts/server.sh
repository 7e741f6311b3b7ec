#!/bin/sh
# service.sh for a server, with the parts that no worker's state need hold.
. ./quorum.sh
. ./datastore.sh
. ./service.sh
