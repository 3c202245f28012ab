starling_layer(spawn bridge.cpp children.cpp connections.cpp names.cpp port.cpp port_name.cpp spawn.cpp USES comm)
target_link_libraries(starling_spawn PRIVATE ${CMAKE_DL_LIBS})
starling_join_sources(starling_spawn)
