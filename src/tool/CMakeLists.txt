starling_layer(tool USES check recording)
