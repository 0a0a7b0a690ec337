"""Mail, feeds, notes, documents and other streams, through one door."""
