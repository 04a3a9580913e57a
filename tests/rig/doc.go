// Package rig is what black-box tests stand on: a real server, the built
// binary, and a fault proxy to put between them. It imports nothing from the
// product, so a fault in the product cannot hide itself from a test.
//
//	server := rig.NewServer(t)
//	index := server.CreateIndex("orders", "")
//	proxy := rig.NewProxy(t, server.URL)
//	proxy.Use(rig.When(rig.IsBulk, rig.First(2, rig.Status(429))))
//
//	file := rig.WriteFile(t, "orders.jsonl", `{"id":"a"}`)
//	rig.Run(t, "copy", file, proxy.URL+"/"+index, "--id", "id").Succeeded()
//
//	require.Equal(t, map[string]string{"a": `{"id":"a"}`}, server.Sources(index))
//
// A helper that cannot do its job fails the test, and whatever a helper starts
// or creates is removed when the test ends.
package rig
