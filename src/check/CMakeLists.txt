starling_layer(check activity.cpp findings.cpp leftovers.cpp overlap.cpp padding.cpp rehearsal.cpp signatures.cpp
               USES topology)
starling_join_sources(starling_check)
