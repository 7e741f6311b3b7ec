# Which datastore a server has.
# Data: data_dir.
db=$data_dir/server/db

# k3s's own test. Any start makes db/etcd, on SQLite too.
has_etcd() {
  [ -d "$db/etcd/member/wal" ]
}

has_data() {
  has_etcd || [ -f "$db/state.db" ]
}
