"""Purchases, silent churn and the firm's targeting, as one hierarchical model.

While active, customer i buys in period t with chance Φ(λ_i + m_i'z_it + δ's_t), where z holds a 0 or 1
for each channel and s the calendar terms. Before each period the customer leaves for good with a chance
drawn once from a beta distribution. The firm, which cannot see that, uses channel k with chance
Φ(u_ik + κ_k'h_it + d_k's_t), where h describes earlier purchases. The latents (u, λ, m) are jointly
normal given the customer's traits, so whom the firm favours says something about who would buy anyway.

Reference: Schweidel and Knox (2013) join the same three parts; the churn is that of Fader, Hardie and
Shang (2010).
"""
