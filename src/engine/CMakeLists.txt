filprove_layer(engine PUBLIC filprove_machine)
