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

graph:
  enable_hierarchy: false    # give each entity containers for its type, system and domain
  enable_type_siblings: true # with the hierarchy, entities of one type are each other's neighbours
  ingest_lanes: 8            # batches of one subject that a copy of graph-ingest works on at once
  ports:
    inputs:                  # `searchable: true` on a port keeps a record of each entity's text, in `lane`
      - name: objectstore_in
        config: {kind: jetstream, subjects: [objectstore.stored.entity], interface: {type: storage.stored.v1}}
      - name: sensor_in
        config: {kind: jetstream, subjects: [sensor.processed.entity], interface: {type: iot.sensor.v1}}
    outputs:
      - name: entity_states
        config: {kind: kv-write, bucket: ENTITY_STATES}
