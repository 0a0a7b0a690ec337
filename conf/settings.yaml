# Reads times that name no zone, in content and in queries.
timezone: America/Los_Angeles

# Refuse calls that name no lane.
require_lane: false

# A folder or an s3:// URL. Empty means the folder `archive` in the data folder.
archive:

# The same for the store's snapshots, which every store must be able to read. Empty means `snapshots` in the data folder.
snapshots:

broker:
  prefix: millpond           # of every subject and, in capitals, of every stream
  replicas: 1                # of every stream; 3 on a cluster
  intake_bytes: 1073741824   # accepted and not yet stored; past it, writes are refused as `overloaded`
  parked_bytes: 268435456    # bad events kept for inspection; past it, their queue waits
  log_bytes: 268435456       # past it, a snapshot is taken and the log is trimmed below it
  feed_bytes: 268435456      # the event feed drops its oldest events past this size
  feed_days: 30              # or this age
