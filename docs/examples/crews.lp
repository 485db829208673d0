\ Each flight is flown by exactly one of the pairings.
Minimize
 hours: 5 out_back + 6 triangle + 4 back_on + 6.5 last + 8 first
Subject To
 flight_1: out_back + first = 1
 flight_2: out_back + triangle + back_on = 1
 flight_3: triangle + back_on + last = 1
Binaries
 out_back triangle back_on last first
End
