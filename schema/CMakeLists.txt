rt_flatbuffers(rt_schema graph.fbs schema/graph_generated.h --gen-object-api --gen-compare)
