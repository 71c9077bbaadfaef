"""Operations that span several apps: the kinds of job, and changes to a term's meanings."""
