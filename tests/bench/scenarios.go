package main

// scenarios lists what the benchmark times, in order. To add one, write a
// function that returns a comparison, in the file of its group, and name it here.
var scenarios = []scenario{
	{"load", fileToIndex},
	{"export", indexToFile},
	{"copy", indexToIndex},
	{"verify", verifyTwoIndices},
	{"csv", tableToIndex},
	{"many-indices", manySmallIndices},

	{"copy-checkpoint", copyWithCheckpoint},
	{"export-checkpoint", exportWithCheckpoint},
	{"load-checkpoint", loadWithCheckpoint},
	{"follow", followLag},

	{"mixed", mixedOperations},
	{"data-stream", toDataStream},
	{"single", singleCalls},
	{"redis", indexToRedis},

	{"sql", pushedSQL},

	{"events", eventsToDataStream},
	{"events-single", eventsAgainstSingleRequests},
	{"events-latency", eventLatency},
	{"events-wide", eventsOfManyTypes},

	{"idle", toIdleServer},
	{"idle-delay", toSlowServer},
	{"idle-start", startToExit},
	{"idle-scale", tenTimesTheDocuments},
	{"idle-large", largeDocuments},
	{"idle-shapes", otherShapes},

	{"scale", migrationAtScale},
}
