starling_layer(gpu COLD USES base)
