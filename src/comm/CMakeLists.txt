starling_layer(
  comm
  attributes.cpp communicator.cpp constructors.cpp error_codes.cpp error_handler.cpp groups.cpp info.cpp memory.cpp
  meetings.cpp memory_kinds.cpp session.cpp users.cpp world.cpp
  USES coll)
starling_join_sources(starling_comm)
