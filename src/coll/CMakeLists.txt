starling_layer(
  coll
  allgather.cpp allreduce.cpp alltoall.cpp barrier.cpp board.cpp broadcast.cpp exchange.cpp forms.cpp gather.cpp
  hierarchy.cpp intent.cpp logbook.cpp reduce.cpp reduce_scatter.cpp reduction_tree.cpp routine.cpp scan.cpp scatter.cpp
  usher.cpp
  USES message)
starling_join_sources(starling_coll)
