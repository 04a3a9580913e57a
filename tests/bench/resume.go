package main

func exportWithCheckpoint(b *bench) comparison {
	source := b.server.IndexURL(b.source())
	return comparison{
		reference: b.intoFile("elasticdump", b.docs, func(path string) measure { return b.elasticdump(source, path) }),
		ours: []contender{b.intoFile("esferry copy --checkpoint", b.docs, func(path string) measure {
			return b.esferry("copy", source, path, "--checkpoint", b.newCheckpoint())
		})},
		target: target{speedup: 2},
	}
}

// loadWithCheckpoint has documents without ids, which a checkpoint has to number.
func loadWithCheckpoint(b *bench) comparison {
	file := b.logs(b.docs)
	return comparison{
		reference: b.intoIndex("esferry copy", b.docs, func(index string) measure {
			return b.esferry("copy", file, b.server.IndexURL(index))
		}),
		ours: []contender{b.intoIndex("with a checkpoint", b.docs, func(index string) measure {
			return b.esferry("copy", file, b.server.IndexURL(index), "--checkpoint", b.newCheckpoint())
		})},
		target: target{timeRatio: 1.25},
	}
}
