starling_layer(comm USES diagnosis recovery)
