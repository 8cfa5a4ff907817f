"""Operations that span stages."""
