starling_layer(recovery COLD USES pt2pt)
