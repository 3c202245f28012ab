starling_layer(check COLD USES rma topology)
